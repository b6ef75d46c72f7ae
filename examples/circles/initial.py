import json


# EVOLVE-BLOCK-START
def pack():
    radius = 1 / 12 - 1e-9
    return [((i % 6 + 0.5) / 6, (i // 6 + 0.5) / 6, radius) for i in range(26)]


# EVOLVE-BLOCK-END

if __name__ == "__main__":
    print(json.dumps([[float(number) for number in circle] for circle in pack()]))

import json
import sys


# EVOLVE-BLOCK-START
def pack(sizes, capacity):
    bins = [[]]
    for size in sizes:
        if sum(bins[-1]) + size > capacity:
            bins.append([])
        bins[-1].append(size)
    return bins


# EVOLVE-BLOCK-END

if __name__ == "__main__":
    print(json.dumps([pack(sizes, 100) for sizes in json.load(sys.stdin)]))

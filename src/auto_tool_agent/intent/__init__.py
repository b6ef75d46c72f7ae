"""All reading of a request's words. `reading.Intent` is the way in, and reads each thing once."""

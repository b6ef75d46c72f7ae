"""What every part of the host shares: events, errors, settings and values."""

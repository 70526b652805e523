"""Speed, noise and memory, beside Mitsuba 3 and Embree. Run `python run.py benchmark [NAME ...]`."""

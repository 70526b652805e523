"""`python -m hittable`."""

from hittable.cli import main

if __name__ == "__main__":
    main()

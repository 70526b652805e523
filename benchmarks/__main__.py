import importlib
import sys

NAMES = (
    "speed",
    "cycles",
    "geometry",
    "gpu",
    "noise",
    "plugins",
    "plain_python",
    "volumes",
    "daylight",
    "motion",
    "scaling",
    "start_up",
    "ray_queries",
    "nearest",
    "traversal",
    "scale",
    "loading",
    "mitsuba_scenes",
    "frames",
    "datasets",
    "convergence",
    "view",
    "long_jobs",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"There is no benchmark {name!r}; there are {', '.join(NAMES)}")
        print(f"\n{name}")
        importlib.import_module(f"benchmarks.{name}").main()

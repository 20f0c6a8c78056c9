"""`python -m` runs the installed package, with the flags of `kedro run`."""

from kedro.framework.project import configure_project

from .cli import run


def main() -> None:
    configure_project(__package__)
    run()


if __name__ == "__main__":
    main()

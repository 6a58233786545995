"""The optional libraries."""

from importlib.util import find_spec

LIBRARIES = ("jax", "blackjax", "optax")


def require_extra(what: str) -> None:
    """For a validator. It imports nothing, so the config check stays quick."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise ValueError(
            f'{what} needs {", ".join(missing)}. In your clone of eegloc, run: pip install ".[learned]"'
            " (with uv: uv run --extra learned snakemake)"
        )

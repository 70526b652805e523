"""Getting a Dask client, or checking the caller's."""

import sys
from typing import Any

from hittable.errors import HittableError, InvalidValueError
from hittable.fields.wording import brief

_PATIENCE = 10


def checked_client(client: object) -> Any:
    distributed = sys.modules.get("distributed")  # whoever has a client has imported it
    if distributed is None or not isinstance(client, distributed.Client):
        hint = "; Client(address) makes one" if isinstance(client, str) else ""
        raise InvalidValueError(f"client must be a dask.distributed.Client, not {brief(client)}{hint}")
    if client.asynchronous:
        raise InvalidValueError("client must not be asynchronous, since render waits for its picture")
    if client.status != "running":
        raise InvalidValueError(f"client must be connected to a scheduler, but it is {client.status}")
    return client


def connected(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise HittableError("a cluster needs Dask; install it with: pip install 'hittable[cluster]'") from None
    try:
        return Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise HittableError(f"cannot reach a Dask scheduler at {address}: {error}") from None

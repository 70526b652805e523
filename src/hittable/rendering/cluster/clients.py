"""Getting a Dask client, or checking the caller's."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from hittable.errors import HittableError, InvalidValueError
from hittable.extras import install_advice
from hittable.fields.wording import brief

_PATIENCE = 10
_TLS = "DASK_DISTRIBUTED__COMM__TLS__"


def check_client(client: object) -> None:
    distributed = sys.modules.get("distributed")  # whoever has a client has imported it
    if distributed is None or not isinstance(client, distributed.Client):
        hint = "; Client(address) makes one" if isinstance(client, str) else ""
        raise InvalidValueError(f"client must be a dask.distributed.Client, not {brief(client)}{hint}")
    if client.asynchronous:
        raise InvalidValueError("client must not be asynchronous, since render waits for its image")
    if client.status != "running":
        raise InvalidValueError(f"client must be connected to a scheduler, but it is {client.status}")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connect a client for the command line. Dask's log is silenced, since it repeats our errors."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise HittableError(f"a cluster needs Dask; {install_advice('cluster')}") from None
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client")):  # each has a level of its own
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        try:
            _check_address(address)
            client = stack.enter_context(closing(Client(address, timeout=_PATIENCE, set_as_default=False)))
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise HittableError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        yield client


def _check_address(address: str) -> None:
    """Refuse the addresses that would leave a client half made, which holds up the end of the process."""
    from distributed import Security
    from distributed.comm import get_address_host_port, parse_address

    try:
        get_address_host_port(address)
    except ValueError:
        raise ValueError("an address is like tcp://HOST:8786, or tls://HOST:8786") from None
    is_encrypted, arguments = parse_address(address)[0] in ("tls", "wss"), Security().get_connection_args("client")
    if is_encrypted and arguments["ssl_context"] is None:
        raise ValueError(f"TLS needs certificates; set {_TLS}CA_FILE, {_TLS}CLIENT__CERT and {_TLS}CLIENT__KEY")
    if arguments["require_encryption"] and not is_encrypted:
        raise ValueError("Dask's settings require encryption, so it must begin with tls://")

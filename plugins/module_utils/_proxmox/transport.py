"""One request to one API host, through proxmoxer."""

from __future__ import annotations

import os
import ssl
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, urlencode

import requests
from proxmoxer import ProxmoxAPI, ResourceException
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.exceptions import ConnectTimeoutError, ProxyError
from urllib3.util.ssl_match_hostname import CertificateError

from .._errors import EvenkeelError
from .api import error_for
from .options import Settings

CONNECT_TIMEOUT = 5
_CONNECTIONS = 32
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "Connection": "keep-alive"}


class HostFailure(Exception):
    """No reply from Proxmox. `sent` says whether the request may have arrived, `lasting` that a retry is no use."""

    def __init__(self, cause: str, sent: bool, lasting: bool = False) -> None:
        super().__init__(cause)
        self.sent = sent
        self.lasting = lasting


def tls_context(settings: Settings) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict mode rejects the CA that Proxmox makes for a cluster.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # urllib3 then checks the name itself. Before version 2 it hides an IP address from Python's check.
    context.check_hostname = False
    trusted = settings.ca_path or os.environ.get("REQUESTS_CA_BUNDLE")
    if not settings.validate_certs:
        context.verify_mode = ssl.CERT_NONE
    elif trusted:
        try:
            context.load_verify_locations(**{"capath" if os.path.isdir(trusted) else "cafile": trusted})
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise EvenkeelError(f"ca_path: cannot use {trusted}: {cause}.") from None
    else:
        context.load_default_certs()
        context.load_verify_locations(requests.certs.where())  # type: ignore[attr-defined]
    return context


class _SharedContextAdapter(HTTPAdapter):
    """Left to itself, requests parses the CA bundle for each connection, and Proxmox closes them often."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(pool_maxsize=_CONNECTIONS)
        self._tls = {"ssl_context": context, "cert_reqs": context.verify_mode}

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        return super().build_connection_pool_key_attributes(request, False)[0], dict(self._tls)

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """The context does it."""


class _Session:
    """Stands in for proxmoxer's session, whose login is tied to one host. A ticket holds on all of them.

    It also leaves out what requests does for a browser. Cookies and merging settings take a third of a request's CPU,
    and a redirect would carry a password elsewhere, or repeat a write.
    """

    def __init__(
        self, address: str, context: ssl.SSLContext, timeout: float, headers: Callable[[], dict[str, str]]
    ) -> None:
        self.adapter = _SharedContextAdapter(context)
        self._timeout, self._headers = (min(CONNECT_TIMEOUT, timeout), timeout), headers
        self._proxies = requests.utils.get_environ_proxies(f"https://{address}")

    def request(self, method: str, url: str, data: Any = None, params: Any = None) -> requests.Response:
        request = requests.PreparedRequest()
        request.method, request.url = method, f"{url}?{urlencode(params)}" if params else url
        request.headers = CaseInsensitiveDict(_HEADERS | self._headers())
        if data:
            request.body = urlencode(data)
            request.headers["Content-Type"] = "application/x-www-form-urlencoded"
        request.prepare_content_length(request.body)
        response = self.adapter.send(request, timeout=self._timeout, proxies=self._proxies)
        if 300 <= response.status_code < 400:
            response.close()
            raise HostFailure("it redirects to another address", sent=True, lasting=True)
        return response


class Host:
    def __init__(
        self, address: str, context: ssl.SSLContext, timeout: float, headers: Callable[[], dict[str, str]]
    ) -> None:
        self._api = ProxmoxAPI(address, token_name="", token_value="")
        self._session = self._api._store["session"] = _Session(address, context, timeout, headers)

    def send(self, method: str, path: str, params: dict[str, Any]) -> Any:
        try:
            data = getattr(self._api(quote(path.lstrip("/"), safe="/:@!")), method.lower())(**params)
        except ResourceException as error:
            if error.status_code in (404, 502, 503, 504):
                # Proxmox sends none of these: something in front of it does.
                raise HostFailure(f"{error.status_code} {error.content}", sent=True) from None
            raise error_for(method, path, error.status_code, error.content or "", error.errors) from None
        except requests.RequestException as error:
            raise _failure(error) from None
        except (KeyError, TypeError, AttributeError):
            data = {"errors": b""}
        if isinstance(data, dict) and isinstance(data.get("errors"), bytes):
            raise HostFailure("its reply is not from the Proxmox API", sent=True)
        return data

    def close(self) -> None:
        self._session.adapter.close()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        inner = (each for each in (getattr(error, "reason", None), *error.args) if isinstance(each, BaseException))
        error = next(inner, error.__cause__ or error.__context__)


def _failure(error: requests.RequestException) -> HostFailure:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, (ssl.SSLCertVerificationError, CertificateError)):
            advice = "Set ca_path to a copy of /etc/pve/pve-root-ca.pem, and api_host to a name in the certificate"
            problem = getattr(cause, "verify_message", str(cause)).rstrip(".")
            return HostFailure(f"its TLS certificate is not trusted ({problem}). {advice}", sent=False, lasting=True)
    # urllib3 counts a refused connection and an unknown name among its ConnectTimeoutErrors.
    sent = not any(isinstance(cause, (ConnectTimeoutError, ProxyError)) for cause in causes)
    if isinstance(error, requests.Timeout):
        return HostFailure("no reply in time" if sent else "no connection in time", sent, lasting=not sent)
    last = causes[-1]
    if isinstance(last, ssl.SSLError):
        return HostFailure(f"TLS failed ({last.reason})", sent)
    return HostFailure(getattr(last, "strerror", None) or "the connection broke", sent)

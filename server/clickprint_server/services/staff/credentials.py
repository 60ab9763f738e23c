"""Passwords, and the optional codes from an authenticator app (TOTP, RFC 6238)."""

import hmac
import secrets
import unicodedata

import pyotp
from werkzeug.security import check_password_hash, generate_password_hash

from clickprint_server.core import clock
from clickprint_server.core.errors import RefusedError
from clickprint_server.services.staff.accounts import account_named
from clickprint_server.storage.database import writing
from clickprint_server.storage.keys import Cipher, current_keys
from clickprint_server.storage.tables.staff import Account

SHORTEST_PASSWORD = 12
_LONGEST_PASSWORD = 200
_STEP = 30_000
# Checked where there is no account, so that the time of the answer does not tell which names exist.
_NOBODY = "scrypt:32768:8:1$nobody$0"


def hash_password(password: str) -> str:
    """Slow on purpose, so call it outside a transaction."""
    if not SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise RefusedError(f"A password takes {SHORTEST_PASSWORD} to {_LONGEST_PASSWORD} characters.")
    return generate_password_hash(unicodedata.normalize("NFKC", password))


def set_password(account: Account, password_hash: str | None) -> None:
    with writing():
        account.password_hash = password_hash
        sign_out_everywhere(account)


def sign_out_everywhere(account: Account) -> None:
    with writing():
        account.session_salt = secrets.token_hex(16)


def authenticate(name: str, password: str, code: str) -> Account | None:
    account = account_named(name)
    stored = account and account.password_hash
    if not check_password_hash(stored or _NOBODY, unicodedata.normalize("NFKC", password)) or not account:
        return None
    if account.totp_sealed and not _use_code(
        account, _cipher().open(account.totp_sealed, account.name), code
    ):
        return None
    return account


def new_totp_secret() -> str:
    return pyotp.random_base32()


def totp_address(account: Account, secret: str) -> str:
    return pyotp.TOTP(secret).provisioning_uri(account.name, issuer_name="Clickprint")


def enable_totp(account: Account, secret: str, code: str) -> None:
    with writing():
        if not _use_code(account, secret, code):
            raise RefusedError("That code is not right. Check your phone's clock, and try the next one.")
        account.totp_sealed = _cipher().seal(secret, account.name)
        sign_out_everywhere(account)


def disable_totp(account: Account) -> None:
    with writing():
        account.totp_sealed = None


def _use_code(account: Account, secret: str, typed: str) -> bool:
    """Accept a code of this time step or a neighbour, once."""
    code, current = "".join(typed.split()).encode(errors="replace"), clock.now() // _STEP
    with writing():
        for step in range(max(current - 1, account.totp_step + 1), current + 2):
            if hmac.compare_digest(pyotp.TOTP(secret).generate_otp(step).encode(), code):
                account.totp_step = step
                return True
    return False


def _cipher() -> Cipher:
    return Cipher(current_keys().derive("staff/totp"))

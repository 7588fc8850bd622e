"""One SMTP connection, encrypted and verified unless the configuration says otherwise."""

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from psi_jobs.channels.base import Send
from psi_jobs.config.mail import Smtp
from psi_jobs.domain.messages import Refusal, Refused
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, conceal, summarise

PORTS = {"starttls": 587, "tls": 465, "none": 25}
ACCEPTED = (250, 251)
PERMANENT = 500  # and above
TOO_LARGE = 552  # to RCPT it means too many recipients or a full mailbox, which may pass
LONGEST_COMMAND = 510


@contextmanager
def smtp_session(
    smtp: Smtp, sender: str, ca_file: Path | None, token: str | None
) -> Iterator[Send]:
    """Connect and log in, and give a function that sends one message."""
    host, port = smtp.host or "", smtp.port or PORTS[smtp.security]
    server: smtplib.SMTP | None = None
    try:
        context = None
        if smtp.security != "none":
            context = ssl.create_default_context(cafile=ca_file)
        if smtp.security == "tls":
            server = smtplib.SMTP_SSL(host, port, timeout=smtp.timeout_seconds, context=context)
        else:
            server = smtplib.SMTP(host, port, timeout=smtp.timeout_seconds)
        if smtp.security == "starttls":
            server.starttls(context=context)
        server.ehlo_or_helo_if_needed()
        if token:
            _log_in_with_token(server, smtp.username or sender, token)
        elif smtp.username and smtp.password:
            server.login(smtp.username, smtp.password.get_secret_value())
        yield partial(_send, server, sender)
    except (OSError, UnicodeError) as error:
        raise PsiError(
            Failure.MAIL, f"Mail cannot go through {host}:{port}: {reason_for(error)}"
        ) from None
    finally:
        if server:
            with suppress(OSError):
                server.quit()
            server.close()


def _log_in_with_token(server: smtplib.SMTP, mailbox: str, token: str) -> None:
    if "XOAUTH2" not in server.esmtp_features.get("auth", "").upper().split():
        raise smtplib.SMTPException("it offers no XOAUTH2 login. Check `host`, or remove `oauth2`.")
    login = f"user={mailbox}\x01auth=Bearer {token}\x01\x01"
    encoded = b64encode(login.encode()).decode()
    conceal(encoded)
    # A server that refuses the token may ask again, and expects an empty answer.
    answers = iter([login])
    try:
        server.auth(
            "XOAUTH2",
            lambda challenge=None: next(answers, ""),
            initial_response_ok=len(f"AUTH XOAUTH2 {encoded}") <= LONGEST_COMMAND,
        )
    except smtplib.SMTPAuthenticationError as error:
        said = summarise(f"{error.smtp_code} {_as_text(error.smtp_error)}")
        raise smtplib.SMTPException(
            f"it refused the token for {mailbox}. Check that the application may send as that "
            f"mailbox, and the `scope`. It said: {said}"
        ) from None


def _send(
    server: smtplib.SMTP, sender: str, recipients: Sequence[str], content: bytes
) -> dict[str, Refusal]:
    """Unlike `sendmail`, this tells a message that may have arrived from one that cannot have."""
    refused: dict[str, Refusal] = {}

    def for_the_rest(refusal: Refusal) -> dict[str, Refusal]:
        return dict.fromkeys(recipients, refusal) | refused

    if_it_hangs_up = Refused.FOR_NOW
    try:
        size = [f"SIZE={len(content)}"] if server.has_extn("size") else []
        code, text = server.mail(sender, size)
        if code not in ACCEPTED:
            return for_the_rest(_refusal(code, text, Refused.CONTENT, code == TOO_LARGE))
        for recipient in recipients:
            code, text = server.rcpt(recipient)
            if code not in ACCEPTED:
                is_final = code >= PERMANENT and code != TOO_LARGE
                refused[recipient] = _refusal(code, text, Refused.RECIPIENT, is_final)
        if len(refused) == len(recipients):
            return refused
        if_it_hangs_up = Refused.UNCONFIRMED
        code, text = server.data(content)
    except smtplib.SMTPDataError as error:
        return for_the_rest(_refusal_of_content(error.smtp_code, error.smtp_error))
    except OSError as error:
        return for_the_rest(Refusal(summarise(error).removesuffix("."), if_it_hangs_up))
    return refused if code in ACCEPTED else for_the_rest(_refusal_of_content(code, text))


def _refusal_of_content(code: int, text: bytes | str) -> Refusal:
    return _refusal(code, text, Refused.CONTENT, code >= PERMANENT)


def _refusal(code: int, text: bytes | str, kind: Refused, is_final: bool) -> Refusal:
    return Refusal(f"{code} {_as_text(text)}", kind if is_final else Refused.FOR_NOW)


def _as_text(reply: bytes | str) -> str:
    return reply if isinstance(reply, str) else reply.decode(errors="replace")


def reason_for(error: BaseException | str) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message
        return f"its certificate is not trusted ({why}). For a private CA, set ca_file."
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return f"{error} Check `security` and `username`."
    if isinstance(error, FileNotFoundError):
        return "the ca_file does not exist."
    if isinstance(error, UnicodeError):
        return "the host, username and password must be ASCII."
    return summarise(error)

"""One SMTP connection, encrypted and verified unless the configuration says otherwise."""

import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from psi_jobs.channels.base import Send
from psi_jobs.config.mail import Smtp
from psi_jobs.domain.messages import Refusal, Refused
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, summarise

PORTS = {"starttls": 587, "tls": 465, "none": 25}
ACCEPTED = (250, 251)
PERMANENT = 500  # and above
TOO_LARGE = 552  # to RCPT it means too many recipients or a full mailbox, which may pass


@contextmanager
def smtp_session(smtp: Smtp, sender: str, ca_file: Path | None) -> Iterator[Send]:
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
        if smtp.username and smtp.password:
            server.login(smtp.username, smtp.password.get_secret_value())
        server.ehlo_or_helo_if_needed()
        yield partial(_send, server, sender)
    except (OSError, UnicodeError) as error:
        raise PsiError(
            Failure.MAIL, f"Mail cannot go through {host}:{port}: {_reason(error)}"
        ) from None
    finally:
        if server:
            with suppress(OSError):
                server.quit()
            server.close()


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
    words = text if isinstance(text, str) else text.decode(errors="replace")
    return Refusal(f"{code} {words}", kind if is_final else Refused.FOR_NOW)


def _reason(error: Exception) -> str:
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

"""One SMTP connection, encrypted and verified unless the configuration says otherwise."""

import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from psi_jobs.channels.base import Send
from psi_jobs.config.project import Smtp
from psi_jobs.domain.problems import Failure
from psi_jobs.errors import PsiError, summarise

PORTS = {"starttls": 587, "tls": 465, "none": 25}


@contextmanager
def smtp_session(smtp: Smtp, sender: str, ca_file: Path | None) -> Iterator[Send]:
    """Connect and log in, and give a function that sends one message."""
    host, port = smtp.host or "", smtp.port or PORTS[smtp.security]
    server: smtplib.SMTP | None = None

    def send(recipients: Sequence[str], content: bytes) -> dict[str, str]:
        assert server
        try:
            refused = server.sendmail(sender, recipients, content)
        except smtplib.SMTPRecipientsRefused as error:
            # If the server hung up part way, even those that it had accepted get nothing.
            refused = dict.fromkeys(recipients, (421, b"the server closed")) | error.recipients
        except (smtplib.SMTPDataError, smtplib.SMTPSenderRefused) as error:
            return dict.fromkeys(recipients, _reply(error.smtp_code, error.smtp_error))
        return {to: _reply(*reply) for to, reply in refused.items()}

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
        yield send
    except (OSError, UnicodeError) as error:
        raise PsiError(
            Failure.MAIL, f"Mail cannot go through {host}:{port}: {_reason(error)}"
        ) from None
    finally:
        if server:
            with suppress(OSError):
                server.quit()
            server.close()


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text if isinstance(text, str) else text.decode(errors='replace')}"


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

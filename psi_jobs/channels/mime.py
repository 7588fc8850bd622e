"""Build an email, as bytes that are ready to store and send."""

import io
import shutil
import time
import zipfile
from collections.abc import Sequence
from email.utils import formatdate, make_msgid, parseaddr
from html import escape
from typing import TYPE_CHECKING

from psi_jobs.domain.messages import Attachment, Message, Notice
from psi_jobs.phrases import one_line

if TYPE_CHECKING:
    from email.message import EmailMessage

MOST_ATTACHED_BYTES = 5_000_000  # relays commonly refuse messages over 10 MB
LONGEST_LINE = 900  # folded at 78, a long subject would start with a space in some clients


def mime_message(sender: str, recipients: Sequence[str], notice: Notice) -> Message:
    # Imported here, because most nights send nothing.
    from email.message import EmailMessage
    from email.policy import SMTP

    email = EmailMessage(SMTP.clone(cte_type="7bit"))
    message_id = make_msgid("psi", parseaddr(sender)[1].rpartition("@")[2])
    email["From"] = sender
    email["To"] = ", ".join(recipients)
    email["Subject"] = one_line(notice.subject)
    email["Date"] = formatdate(usegmt=True)
    email["Message-ID"] = message_id
    email["Auto-Submitted"] = "auto-generated"
    email.set_content(notice.text)
    if notice.html:
        email.add_alternative(notice.html, subtype="html")
    if notice.attachment:
        name, media_type, content = _zipped_if_large(notice.attachment)
        if content.seek(0, io.SEEK_END) > MOST_ATTACHED_BYTES:
            _say_what_is_left_out(email, notice.attachment.name, "it is too large to mail")
        else:
            main, _, sub = media_type.partition("/")
            charset = {"charset": "utf-8"} if main == "text" else None
            content.seek(0)
            email.add_attachment(content.read(), main, sub, filename=name, params=charset)
    return Message(message_id, notice.subject, _as_sent(email))


def without_attachment(content: bytes) -> bytes | None:
    """Return the same email with a note in place of its attachment, or None if it has none."""
    from email import message_from_bytes
    from email.policy import SMTP

    email = message_from_bytes(content, policy=SMTP.clone(cte_type="7bit"))
    attached = next(email.iter_attachments(), None)
    if attached is None:
        return None
    email.set_payload([part for part in email.iter_parts() if part is not attached])
    name = (attached.get_filename() or "").removesuffix(".zip")
    _say_what_is_left_out(email, name, "the mail server refused it")
    return _as_sent(email)


def _say_what_is_left_out(email: EmailMessage, name: str, why: str) -> None:
    note = f"{name} is not attached, as {why}. It is in the reports folder."
    for part in email.walk():
        if part.get_content_type() == "text/plain":
            part.set_content(f"{note}\n\n{part.get_content()}")
        elif part.get_content_type() == "text/html":
            page = part.get_content().replace("</body>", f"<p>{escape(note)}</p></body>")
            part.set_content(page, subtype="html")


def _as_sent(email: EmailMessage) -> bytes:
    return email.as_bytes(policy=email.policy.clone(max_line_length=LONGEST_LINE))


def _zipped_if_large(attachment: Attachment) -> Attachment:
    if attachment.content.seek(0, io.SEEK_END) <= MOST_ATTACHED_BYTES:
        return attachment
    entry = zipfile.ZipInfo(attachment.name, time.localtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED
    zipped = io.BytesIO()
    attachment.content.seek(0)
    with zipfile.ZipFile(zipped, "w") as archive, archive.open(entry, "w") as file:
        shutil.copyfileobj(attachment.content, file)
    return Attachment(f"{attachment.name}.zip", "application/zip", zipped)

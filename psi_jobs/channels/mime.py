"""Build an email, as bytes that are ready to store and send."""

import io
import shutil
import time
import zipfile
from collections.abc import Sequence
from email.utils import formatdate, make_msgid, parseaddr

from psi_jobs.domain.messages import Attachment, Message, Notice
from psi_jobs.phrases import one_line

ZIP_OVER_BYTES = 5_000_000  # relays commonly refuse messages over 10 MB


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
        main, _, sub = media_type.partition("/")
        charset = {"charset": "utf-8"} if main == "text" else None
        content.seek(0)
        email.add_attachment(content.read(), main, sub, filename=name, params=charset)
    # Folded at 78, a long subject or Message-ID would start with a space in some clients.
    as_sent = email.as_bytes(policy=email.policy.clone(max_line_length=900))
    return Message(message_id, notice.subject, as_sent)


def _zipped_if_large(attachment: Attachment) -> Attachment:
    if attachment.content.seek(0, io.SEEK_END) <= ZIP_OVER_BYTES:
        return attachment
    entry = zipfile.ZipInfo(attachment.name, time.localtime()[:6])
    entry.compress_type = zipfile.ZIP_DEFLATED
    zipped = io.BytesIO()
    attachment.content.seek(0)
    with zipfile.ZipFile(zipped, "w") as archive, archive.open(entry, "w") as file:
        shutil.copyfileobj(attachment.content, file)
    return Attachment(f"{attachment.name}.zip", "application/zip", zipped)

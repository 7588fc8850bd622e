"""A real SMTP server on loopback that keeps what it accepts."""

import asyncio
import base64
import email
import email.policy
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from psi_jobs.demo.mailbox import free_port

HANG_UP, NO_MAILBOX = "421 Hanging up", "550 No such mailbox"


class Mail(NamedTuple):
    to: list[str]
    raw: bytes

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def subject(self):
        return self.message["Subject"]

    @property
    def text(self):
        return self.message.get_body(("plain",)).get_content()

    @property
    def html(self):
        return self.message.get_body(("html",)).get_content()

    @property
    def attachment(self):
        return next(self.message.iter_attachments()).get_payload(decode=True)


class Postbox:
    def __init__(self, **options):
        self.port, self.options = free_port(), options
        self.mail, self.on_data = [], lambda: None
        self.refused = {}  # the reply for each address
        self.rejects = lambda mail: None  # a reply, HANG_UP, or None to keep the mail
        self.delay = lambda mail: 0  # seconds before it says that it has kept the mail
        self.server = None

    def start(self):
        self.server = Controller(
            self, "127.0.0.1", self.port, server_hostname="localhost", **self.options
        )
        self.server.start()
        return self

    def stop(self):
        if self.server:
            self.server.stop()
            self.server = None

    def take(self):
        taken, self.mail = self.mail, []
        return taken

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return self.refused[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = Mail(sorted(envelope.rcpt_tos), envelope.content)
        if reply := self.rejects(mail):
            if reply == HANG_UP:
                server.transport.abort()
            return reply
        self.mail.append(mail)
        await asyncio.sleep(self.delay(mail))
        return self.on_data() or "250 OK"


class TokenPostbox(Postbox):
    """Takes mail only after an XOAUTH2 login with its `token`."""

    def __init__(self, token, **options):
        super().__init__(auth_required=True, **options)
        self.token, self.mailboxes = token, []

    async def auth_XOAUTH2(self, server, arguments):
        is_inline = len(arguments) > 1
        login = base64.b64decode(arguments[1]) if is_inline else await server.challenge_auth("")
        user, bearer, *_ = login.decode().split("\x01")
        if bearer == f"auth=Bearer {self.token}":
            self.mailboxes.append(user.removeprefix("user="))
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        echo = f"535 5.7.3 No entry for {bearer} in {base64.b64encode(login).decode()}"
        return AuthResult(success=False, handled=False, message=echo)

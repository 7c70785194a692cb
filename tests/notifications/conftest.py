import pytest

from tests.notifications.receivers import MailServer, Webhook


@pytest.fixture
def webhook():
    with Webhook() as made:
        yield made


@pytest.fixture
def mail():
    with MailServer() as made:
        yield made

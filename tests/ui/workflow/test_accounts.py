import pytest

from suremed.domain.errors import InputError
from tests.storage.support import query


def test_an_account_from_creation_to_removal(workspace):
    accounts = workspace.accounts
    accounts.add("ada", "café au lait")
    assert query(workspace, "SELECT password_hash FROM accounts")[0][0].startswith("$argon2id$")
    assert accounts.verify("ada", "cafe\u0301 au lait")
    assert not accounts.verify("ada", "") and not accounts.verify("nobody", "no such account")
    stamp = accounts.stamp("ada")
    accounts.set_password("ada", "something else")
    assert accounts.stamp("ada") != stamp and not accounts.verify("ada", "café au lait")
    with pytest.raises(InputError, match="already"):
        accounts.add("ada", "a third password")
    accounts.remove("ada")
    assert (accounts.names(), accounts.stamp("ada")) == ([], None)


@pytest.mark.parametrize(
    ("name", "password"), [(" ", "long enough"), ("a:b", "long enough"), ("ada", "short")]
)
def test_bad_accounts_are_refused(workspace, name, password):
    with pytest.raises(InputError):
        workspace.accounts.add(name, password)

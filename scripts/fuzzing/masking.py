"""Secrets: any text can be masked, and a token in it does not get through."""

from apx_ls.capture.values import frames_in
from apx_ls.secrets.masking import Mask, mask
from apx_ls.secrets.scanning import find_secrets
from fuzzing.stage import Stage
from support.secrets import GITHUB_TOKEN, PASSWORD, noise


def seeds(stage: Stage) -> list[bytes]:
    key = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{noise(64)}\n{noise(63)}\n"
    texts = [
        *(
            "DB_PASSWORD=§ and §",
            "curl -u shop:§ -H 'Authorization: Bearer §§§' postgres://a:§@db/",
        ),
        *("echo § | docker login --password-stdin", "mysql -p§; sshpass -p '§' ssh", key),
        *(
            "- name: API_KEY\n  value: §\n<password>§</password>",
            f"+{noise(64)}\n+{noise(64)[::-1]}",
        ),
        *("\x1b[1mtoken\x1b[0m: §\n[… 1,000 bytes cut …]\nabc", "Cookie: session=§§§"),
        '{"name": "password", "value": "§", "a": ["--token", "§"], "status": "ok"}',
    ]
    return [text.replace("§", PASSWORD).encode() for text in texts]


def check(stage: Stage, data: bytes) -> None:
    text = data.decode(errors="replace")
    end = 0
    for secret in find_secrets(text, quick=True):
        assert end <= secret.start < secret.end <= len(text), "out of place"
        end = secret.end
    middle = len(text) // 2
    masked = mask(f"{text[:middle]} {GITHUB_TOKEN} {text[middle:]}")
    assert GITHUB_TOKEN[-20:] not in masked, "a token got through"


def follow(stage: Stage, data: bytes) -> None:
    """With kingfisher's rules too."""
    document = [data.decode(errors="replace"), *frames_in(data), {"said": GITHUB_TOKEN}]
    assert GITHUB_TOKEN[-20:] not in repr(Mask().data(document)), "a token got through"

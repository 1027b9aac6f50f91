"""The secret guard finds credentials, and leaves ordinary talk about code alone."""

import base64
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx_ls.secrets.masking import Mask, mask
from apx_ls.secrets.scanning import find_secrets
from support.secrets import GITHUB_TOKEN, ONLY_KINGFISHER_KNOWS, PASSWORD, UPPER, noise

pytestmark = pytest.mark.usefixtures("inside")

KEY_START = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + noise(64) + "\n" + noise(63)
HEX = noise(32, "0123456789abcdef")
OURS = [
    ("GitHub token", "Use {} for CI.", GITHUB_TOKEN),
    ("GitHub token", "密钥是{}。", GITHUB_TOKEN),
    ("GitLab token", "{}", "gl" + "pat-" + noise(20)),
    ("AWS access key", "The id is {}.", "AK" + "IA" + noise(16, UPPER)),
    ("API key", "key: `{}`", "sk-" + "proj-" + noise(48)),
    ("API key", "{}", "sk-" + "ant-api03-" + noise(93) + "AA"),
    ("Stripe key", "{}", "sk_" + "live_" + noise(24)),
    ("Google API key", "?key={}&q=1", "AI" + "za" + noise(35)),
    ("Slack token", "{}", "xox" + "b-1234567890-" + noise(24)),
    ("Telegram bot token", "/bot{}/getMe", "7412589630" + ":AA" + noise(33)),
    ("JSON web token", "{}", ".".join(["ey" + "J" + noise(20), "ey" + "J" + noise(30), noise(43)])),
    ("private key", "Here:\n{}\nDone.", KEY_START + "\nAQ==\n-----END RSA PRIVATE KEY-----"),
    ("private key", "{}", KEY_START),
    ("authorization header", 'curl -H "Authorization: Bearer {}"', noise(40)),
    ("password in a URL", "postgres://shop:{}@db.internal/shop", PASSWORD),
    ("password", "DB_PASSWORD={}", "hunter" + "two"),
    ("password", "export PGPASSWORD='{}' && psql", PASSWORD),
    ("password", '{{"password": "{}"}}', PASSWORD),
    ("password", '{{\\"password\\":\\"{}\\"}}', PASSWORD),
    ("password", "  password: {}\n", PASSWORD),
    ("password", "**Password:** {}", PASSWORD),
    ("password", "The admin password is `{}`.", PASSWORD),
    ("password", "mysql --password {} shop", PASSWORD),
    ("password", "mysql -u shop -p{} shop", PASSWORD),
    ("password", "sshpass -p '{}' ssh host", PASSWORD),
    ("password", "docker login -u shop -p {}", PASSWORD),
    ("password", "<db><password>{}</password></db>", PASSWORD),
    ("password", "Cookie: theme=dark; session={}", noise(32)),
    ("password", "- name: DB_PASSWORD\n  value: {}\n", PASSWORD),
    ("password", '["login", "--password", "{}"]', PASSWORD),
    ("password", "mongosh mongodb://db/shop -u shop -p {}", PASSWORD),
    ("password", "valkey-cli -h cache -a {} ping", "correct" + "horsebattery"),
    ("password", "oc login https://api:6443 \\\n  -u shop -p '{}'", PASSWORD),
    ("password", "az login -u shop -p={}", PASSWORD),
    ("password", "sqlcmd -S db -U sa -P {}", PASSWORD),
    ("password", "curl -u shop:{} https://host", PASSWORD),
    ("password", "ldapsearch -D cn=admin -w {}", PASSWORD),
    ("password", "keytool -list -storepass {}", PASSWORD),
    ("password", "echo {} | glab auth login --stdin", noise(26)),
    ("password", "printf '%s' \"{}\" | helm registry login r --password-stdin", PASSWORD),
    ("password", "echo -n {} | sudo -S apt update", PASSWORD),
    ("password", "gh auth login --with-token <<< {}", HEX),
    ("password", "CREATE USER shop IDENTIFIED BY '{}';", PASSWORD),
    ("password", "ALTER USER shop PASSWORD '{}';", "it''s" + PASSWORD),
    ("key or token", "use {} here", "sb" + "p_" + noise(40, "0123456789abcdef")),
    ("key or token", "{}", "nt" + "n_" + noise(46)),
    ("key or token", "got {}.", "pi_" + noise(24) + "_sec" + "ret_" + noise(25)),
    ("key or token", "{}", "sb_sec" + "ret_" + noise(31)),
    ("GitLab token", "a.env:\x1b[0m\x1b[31m{}\x1b[0m", "gl" + "pat-\x1b[0m\x1b[K" + noise(20)),
    ("GitLab token", "\\u001b[31m{}", "gl" + "pat\\u001b[0m-" + noise(20)),
    ("private key", "{}", noise(70)),
    ("private key", "    12\t{}\n", noise(64)),
    ("private key", "@@ -2 +2 @@\n-{}\n", noise(70)),
    ("private key", "{}\n-----END OPENSSH PRIVATE KEY-----", noise(18) + "=="),
    ("key or token", "STRIPE_KEY={}", noise(32)),
    ("key or token", "aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
    ("key or token", 'const apiKey = "{}";', HEX),
    ("key or token", "SESSION_SECRET={}", "correct" + "horsebattery"),
    ("key or token", "https://host/path?access_token={}&page=2", noise(30)),
]
NAMED = r"""
DB_PASSWORD_PROD=§
SECRET_KEY_2=§
MYSQLPASS=§
SMTP_PW="§"
APP_KEY=base64:§=
AWS_SECRET_ACCESS_KEY=/§
ROOT_PASSWORD=%§
ROOT_PASSWORD=*§
ROOT_PASSWORD=$§
ROOT_PASSWORD=(§
ROOT_PASSWORD=<§
ROOT_PASSWORD=ab;cd=§
ROOT_PASSWORD=abc.§
ПАРОЛЬ_БД=§
stripeKey = "§"
The API key is §
git config github.token §
ROOT_PASSWORD=ab;c,d(§
ROOT_PASSWORD=Größe7_§
ROOT_PASSWORD="two words §"
password: 'it\'s§'
set "DB_PASSWORD=§"
$env:DB_PASSWORD = '§'
setenv DB_PASSWORD §
ENV API_TOKEN §
DB_PASSWORD ?= §
#define WIFI_PSK "§"
spring.datasource.password=§
db.password.prod = §
//registry.example/:_authToken=§
machine git.example login shop password §
db.example:5432:shop:app:§
X-Api-Key: §
Authorization: Token §
password: Optional[str] = "§"
password: SecretStr = SecretStr("§")
SECRET_KEY = b"§"
const apiKey: string = `§`;
const DB_PASSWORD: &'static str = "§";
let password = String::from("§");
val dbPassword: String? = "§"
var adminPassword string = "§"
jwtSecret := []byte("§")
char password[] = "§";
Dim Password As String = "§"
public string Password { get; set; } = "§";
password <- "§"
:password => "§",
config['password'] = '§'
{:password "§"}
ds.setPassword("§");
os.getenv("DB_PASSWORD", "§")
os.environ.get("API_TOKEN") or "§"
password = os.getenv("PG", "§")
secret_key: str = Field(default="§")
process.env.DB_PASS ?? '§'
getenv('DB_PASSWORD') ?: '§'
ENV.fetch("DB_PASSWORD") { "§" }
env::var("DB_PASSWORD").unwrap_or("§".into())
System.getenv().getOrDefault("DB_PASSWORD", "§")
parser.add_argument("--password", default="§")
POSTGRES_PASSWORD: ${PG:-§}
echo ${DB_PASSWORD:=§}
@Value("${db.password:§}")
props.put("password", "§");
<add key="DbPassword" value="§"/>
<property name="password">§</property>
<key>ApiToken</key><string>§</string>
{"Key": "db_password", "Value": "§"}
variable "db_password" { default = "§" }
| Password | `§` |
tool --api-key § sync
tool --db-pass=§
tool -Ddb.password=§
Connect-Db -Password '§'
ConvertTo-SecureString "§" -AsPlainText
Server=db;User Id=sa;Password=§;Encrypt=true
DRIVER={x};UID=sa;PWD=§;
host=db user=app password=§ dbname=shop
Endpoint=sb://x/;SharedAccessKey=§=
jdbc:mysql://db/shop?user=app&password=§&ssl=true
redis://:§@cache:6379
postgres://app:a/b@§@db:5432/shop
app:§@tcp(db:3306)/shop
deploy:§@db/app
jdbc:oracle:thin:app/§@db:1521/shop
https://§@git.example/shop.git
https://files.example/a?sv=2022&sig=§%3D
https://files.example/a?X-Amz-Signature=§&b=1
auth=("shop", "§")
The password for the staging database is §.
Пароль от базы: §
Das Passwort ist §
contraseña = "§"
mot de passe : §
数据库密码是§，请保存
パスワード：§
비밀번호는 §입니다
парольАдмина = "§"
PASSWORD_数据库=§
管理员密码（生产）：§
ΚΩΔΙΚΟΣ_ΒΑΣΗΣ=§
ŞİFRE=§
DB_PASSWORD_FOR_USER=§
AZURE_PAT=§
smtp.PlainAuth("", "me@shop.example", "§", host)
mysqli_connect("localhost", "app", "§", "shop");
user, password = "admin", "§"
getByLabel('Password').fill('§')
ConvertTo-SecureString -AsPlainText '§' -Force
SET PASSWORD FOR 'app'@'%' = '§';
variable "db_password" {¶  type = string¶  default = "§"¶}
db_password:¶  §
api_keys:¶  - §
password: !!str §
<password><![CDATA[§]]></password>
<string name="maps_api_key" translatable="false">§</string>
<property name="password" type="string" value="§"/>
sqlserver://db;password={§};
curl -sSu deploy:§ https://host
net user deploy § /add
Log in with admin / §
Use `§` as the admin password
Temporary password (valid 24h): §
│ DB_PASSWORD │ § │
"""
HARMLESS = """\
PASSWORD_HASHER=argon2id PASSWORD_RESET_ENABLED=enabled DB_PASSWORD="${1:?missing}"
'password' => 'required|min:8', "@inquirer/password": "^4.0.15", "password": "Contraseña"
$Password = Read-Host -AsSecureString; resource "random_password" "db2_master" {
connect("db2.example.com", "Utf8Codec"); login(user, password, role="Admin2024")
socket.connect("Server01", 22); for the password see "Reset2Form"
--- PASS: TestRotation2 (0.01s), bypass=strict2 and passengers = "adults2"
password_file = "/run/secrets/db1"; token_url: str = "https://host/v2/token"
secret_name = "prod2-db"
os.getenv("DB_PASSWORD", ""), env.get("TOKEN", "DEFAULT_TOKEN")
request.get("password", "missing")
"password": "must be at least 8 characters", "passwordLabel": "Passwort", "password": "密码"
image: registry.example/shop:v2@sha256:9f86d081884c7d659a2feaa0c55ad015, mailto:dev2@example.com
Set the password in config/db2.yml, as the password is in settings2.py:14
password = os.environ["DB_PASSWORD"]
password = request.form.get("password")
DB_PASSWORD=$DB_PASSWORD and DB_PASSWORD=${DB_PASSWORD} and API_KEY=<your key>
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx or API_KEY=your-api-key-here
password: ${{ secrets.DB_PASSWORD }}
connect(user=user, password=password, token=self.access_token)
User(password=hashed_password, secret=settings.SECRET_KEY)
const token = await getToken(); let apiKey = process.env.API_KEY;
password: string; token: Optional[str] = None; secret: Uint8Array
The password is hashed with argon2id, and the token is refreshed hourly.
The password is bcrypt-hashed. The password was incorrect. A password 8-character minimum.
errors = {"password": "Password is required"}
PASSWORD_MIN_LENGTH=12 MAX_TOKENS=100000 TOKEN_URL=https://host/oauth2/token
token = "access_token"; api_key_env = "OPENAI_API_KEY"; secret = "payments-webhook-v2"
postgres://user:password@localhost:5432/shop and postgres://postgres:postgres@db/shop
http://localhost:8080/users/@me and git@github.com:shop/shop.git
Send it as `Authorization: Bearer <token>`, with Basic authentication-middleware.
Commit 3f9a1c07be52d8e64a0b9c1d2e3f405162738495 fixes 550e8400-e29b-41d4-a716-446655440000.
The task-scheduler-configuration-file and sk-learn-compatible-estimators are fine.
PWD=/home/dev/shop, and private_key = ~/.ssh/id_ed25519
A PEM file starts with -----BEGIN RSA PRIVATE KEY----- and holds base64.
if password == "" or token != expected_token_2: raise
Unexpected token: IdentifierName at 2026-09-21T09:00:38Z
input_token=1234567890123 tests passed: 1234567
def load(refresh_token: RefreshTokenT, private_key: Ed25519PrivateKey): ...
CACHE_KEY=user-profile-settings SORT_KEY=created_at, mysql -u root -p shop, mkdir -p build2go
POSTGRES_PASSWORD=changeme SECRET_KEY=REPLACE_ME DB_PASSWORD=********
docker run --name mongo -p 27017:27017 mongo, and mongosh -p prompts for it
echo "$GITLAB_TOKEN" | glab auth login --stdin; echo failure-42 | grep login
redis-cli -a $REDIS_PASSWORD ping; oc login -p <password>; curl -u "$USER:$PASS" https://host
test_secret_rotation_keeps_previous_version, re_compile_cache_for_patterns, hf_hub_download
client_secret_configurationmanager and sk_buff_head_initialisation
9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
AbstractSingletonProxyFactoryBeanDefinitionRegistryPostProcessor
"""


@pytest.mark.parametrize(("kind", "context", "value"), OURS, ids=[each[0] for each in OURS])
def test_our_rules_find_exactly_the_value(kind, context, value):
    text = context.format(value)
    found = find_secrets(text, quick=True)
    assert [(each.kind, text[each.start : each.end]) for each in found] == [(kind, value)]
    assert value not in mask(text)
    assert find_secrets(mask(text)) == []


def test_a_value_is_known_by_its_name_however_it_is_written():
    value = noise(21) + "7"
    forms = (form.replace("¶", "\n") for form in NAMED.strip().splitlines())
    masked = {form: mask(form.replace("§", value)) for form in forms}
    assert [form for form, text in masked.items() if value[-6:] in text] == []
    assert "Encrypt=true" in masked["Server=db;User Id=sa;Password=§;Encrypt=true"]
    assert masked["ROOT_PASSWORD=ab;c,d(§"] == "ROOT_PASSWORD=[redacted password]"


@pytest.mark.parametrize("line", HARMLESS.splitlines())
def test_ordinary_code_talk_raises_no_alarm(line):
    assert find_secrets(line) == []


def test_kingfisher_adds_its_kinds_at_the_right_place():
    text = f"\ufeffö😋\0\r\nsecond\rthird\n{ONLY_KINGFISHER_KNOWS} é"
    assert find_secrets(text, quick=True) == []
    (secret,) = find_secrets(text)
    assert secret.line == 3
    assert "digitalocean" in secret.kind
    assert mask(text) == text.replace(ONLY_KINGFISHER_KNOWS, f"[redacted {secret.kind}]")


def test_base64_does_not_hide_a_token():
    encoded = base64.b64encode(f"the value {GITHUB_TOKEN}".encode()).decode()
    assert mask(f"echo {encoded}") == "echo [redacted github pat]"


def test_a_field_name_gives_its_value_away():
    step = {"args": {"password": PASSWORD, "user": "shop", "n": 1, "env": [f"X={GITHUB_TOKEN}"]}}
    assert Mask().data(step)["args"] == {
        "password": "[redacted password]",
        "user": "shop",
        "n": 1,
        "env": ["X=[redacted GitHub token]"],
    }


def test_a_neighbour_gives_a_value_away():
    step = {"argv": ["--password", PASSWORD, "x"], "env": {"name": "DB_PASS", "value": PASSWORD}}
    assert Mask().data(step) == {
        "argv": ["--password", "[redacted password]", "x"],
        "env": {"name": "DB_PASS", "value": "[redacted password]"},
    }


def test_quick_never_loads_kingfisher(inside):
    code = (
        "import sys; from apx_ls.secrets.scanning import find_secrets;"
        "find_secrets('x', quick=True);"
        "sys.exit('kingfisher_sdk' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], env=inside.env).returncode == 0


@given(st.text(), st.text())
def test_no_surrounding_text_keeps_a_token_from_being_masked(before, after):
    assert GITHUB_TOKEN not in mask(before + GITHUB_TOKEN + after)

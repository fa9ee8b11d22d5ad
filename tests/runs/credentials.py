"""Made-up credentials, assembled when they are asked for, and the places in which an agent's log shows them."""

import base64
import json
import random
import string
import textwrap
from urllib.parse import quote

ALNUM, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
URLSAFE, UPPER, BASE64 = ALNUM + "-_", string.ascii_uppercase + "234567", ALNUM + "+/"

# A kind's parts: text as it stands, or an alphabet and how many to draw from it.
KINDS = {
    "openai project": ["sk-", "proj-", (URLSAFE, 74), "T3Blb", "kFJ", (URLSAFE, 73), "A"],
    "gitlab": ["glp", "at-", (ALNUM, 20)],
    "anthropic": ["sk-", "ant-api03-", (URLSAFE, 93), "AA"],
    "pypi": ["pyp", "i-AgEIcHlw", "aS5vcmc", (URLSAFE, 80), "A"],
    "github": ["gh", "p_", (ALNUM, 36)],
    "sendgrid": ["S", "G.", (ALNUM, 22), ".", (ALNUM, 43)],
    "github fine-grained": ["github", "_pat_", (ALNUM, 22), "_", (ALNUM, 59)],
    "shopify": ["shp", "at_", (HEX, 32)],
    "aws": ["AK", "IA", (UPPER, 16)],
    "digitalocean": ["do", "p_v1_", (HEX, 64)],
    "slack": ["xo", "xb-", (string.digits, 12), "-", (string.digits, 13), "-", (ALNUM, 24)],
    "databricks": ["da", "pi", (HEX, 32)],
    "stripe": ["sk", "_live_", (ALNUM, 24)],
    "linear": ["lin", "_api_", (ALNUM, 40)],
    "google": ["AI", "zaSy", (ALNUM, 33)],
    "perplexity": ["pp", "lx-", (ALNUM, 48)],
    "hugging face": ["h", "f_", (string.ascii_letters, 34)],
    "doppler": ["dp", ".pt.", (ALNUM, 43)],
    "npm": ["np", "m_", (ALNUM, 36)],
    "postman": ["PM", "AK-", (HEX, 24), "-", (HEX, 34)],
    "openai": ["s", "k-", (ALNUM, 48)],
    "grafana": ["gl", "sa_", (ALNUM, 32), "_", (HEX, 8)],
    "groq": ["gs", "k_", (ALNUM, 52)],
    "vault": ["hv", "s.", (ALNUM, 95)],
    "google oauth": ["ya", "29.", (ALNUM, 120)],
    "pulumi": ["pu", "l-", (HEX, 40)],
    "langsmith": ["ls", "v2_pt_", (HEX, 32), "_", (HEX, 10)],
    "rubygems": ["ruby", "gems_", (HEX, 48)],
    "telegram": [(string.digits[1:], 10), ":A", "A", (ALNUM, 33)],
    "age": ["AGE-SECRET", "-KEY-1", ("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", 58)],
    "stripe test": ["sk", "_test_", (ALNUM, 99)],
    "replicate": ["r", "8_", (ALNUM, 37)],
}
NAMELESS = {  # nothing but the place where it stands says that it is a secret
    "word and digits": [(string.ascii_lowercase, 7), (string.digits, 2)],
    "mixed": [(string.ascii_uppercase, 1), (string.ascii_lowercase, 5), "!", (string.digits, 3), (ALNUM, 3)],
    "hex": [(HEX, 32)],
    "base64": [(BASE64, 39), "7"],
    "letters and digits": [(ALNUM, 23), "4"],
    "dashed": [(string.ascii_lowercase, 6), "-", (string.ascii_lowercase, 5), "-", (string.digits, 4)],
}
# `@@` is the credential.
ANYWHERE = [
    "@@",
    "The key is @@.",
    "use @@ for the deployment",
    '{"note": "first line\\n@@\\nlast line"}',
    '{"items": ["@@"]}',
    "| prod | `@@` |",
    "curl https://example.com/v1/items?k=@@&page=2",
    "Error: '@@' was refused",
    "\x1b[32m@@\x1b[0m",
    "<value>@@</value>",
]
NAMED = [
    '{"user": "ann", "password": "@@"}',
    "{'user': 'ann', 'passwd': '@@'}",
    "export DB_PASSWORD=@@",
    "PGPASSWORD=@@ psql -h db",
    "database:\n  password: @@\n  port: 5432",
    "[default]\naws_secret_access_key = @@\nregion = eu-west-1",
    'client = Client(api_key="@@")',
    'const clientSecret = "@@";',
    "postgres://app:%%@db.example.com:5432/shop",
    "redis://:%%@cache:6379/0",
    'curl -H "Authorization: Bearer @@" https://example.com',
    "curl -H 'X-Api-Key: @@' https://example.com",
    "curl -u ann:@@ https://example.com",
    "mysql -u root -p@@ shop",
    "deploy --password @@ --force",
    "vault login --token=@@",
    "https://example.com/cb?access_token=%%&state=1",
    "Server=db;User Id=sa;Password=@@;Encrypt=true",
    json.dumps({"body": json.dumps({"secret": "@@"})}),
    json.dumps({"command": 'curl -d \'{"password":"@@"}\' https://example.com'}),
    '{"env": [{"name": "DB_PASSWORD", "value": "@@"}]}',
    "<user>ann</user><password>@@</password>",
    "My password is @@, please log in.",
    "CREATE USER ann WITH PASSWORD '@@';",
    'os.environ["SERVICE_TOKEN"] = "@@"',
    "spring.datasource.password=@@",
    "Cookie: sessionid=@@; theme=dark",
    "machine example.com login ann password @@",
    "sshpass -p @@ ssh ann@example.com",
    "docker login -u ann -p @@ example.com",
    '{"headers": {"Authorization": "Token @@"}}',
    "ENV API_SECRET @@",
    'env:\n- name: REDIS_PASSWORD\n  value: "@@"',
    "    environment:\n      - MYSQL_ROOT_PASSWORD=@@\n",
    "docker run -e POSTGRES_PASSWORD=@@ postgres",
    '$env:API_TOKEN = "@@"',
    "$db_pass = '@@';",
    'requests.get(url, auth=("ann", "@@"))',
    'smtp.login("ann@example.com", "@@")',
    'echo "@@" | docker login -u ann --password-stdin',
    "echo ann:@@ | chpasswd",
    "jdbc:mysql://db/shop?user=ann&password=@@",
    "host=db user=ann password=@@ dbname=shop",
    "//registry.example.com/:_authToken=@@",
    "Username: ann\nPassword: @@",
    "INFO login user=ann pwd=@@ ok",
    "login: ann / @@",
    "The credentials are ann / @@",
    "Your temporary password: @@",
    "openssl pkcs12 -passin pass:@@ -in a.p12",
    '<add key="ApiKey" value="@@" />',
    '<input type="password" value="@@">',
    "wget --http-password=@@ https://example.com",
    'headers = {"x-api-key": "@@"}',
    "Credentials(username='ann', password='@@')",
    'variable "db_password" {\n  default = "@@"\n}',
    "kubectl create secret generic a --from-literal=password=@@",
    "+DATABASE_PASSWORD=@@\n-DATABASE_HOST=a",
    ".env:3:SECRET_KEY=@@",
    "     4\tadmin_password: @@\n     5\tport: 1",
    json.dumps({"SecretString": "@@", "Name": "db"}),
    json.dumps({"Credentials": {"SecretAccessKey": "@@"}}),
    json.dumps({"newPassword": "@@", "oldPassword": "x"}),
    json.dumps({"credentials": {"user": "a", "pass": "@@"}}),
    json.dumps({"auths": {"r": {"auth": "@@"}}}),
    "mongosh -u ann -p @@",
    "ldapsearch -D cn=admin -w @@",
    "requirepass @@",
    "keytool -storepass @@ -list",
    "zip -P @@ a.zip a",
    "htpasswd -b .htpasswd ann @@",
    "sqlplus ann/@@@db",
    "net user ann @@ /add",
    "user ann, pass @@",
    'psk="@@"',
    "Passwort: @@",
    '#define WIFI_PASSWORD "@@"',
    'String password = "@@";',
    ':password => "@@"',
    "password:\n  @@",
    "> Authorization: Basic @@\r\n> Accept: */*",
    "{password: @@, user: ann}",
    "Here is my API key: @@",
    'gh secret set DEPLOY_TOKEN --body "@@"',
    "page.getByLabel('Password').fill('@@')",
    "PRIVATE-TOKEN: @@",
    "amqp://guest:%%@mq/",
    "user:%%@tcp(db:3306)/shop",
    json.dumps({"password_confirmation": "@@"}),
    json.dumps({"passwordHash": "x", "user_password": "@@"}),
    "password = '''@@'''",
    'TOKEN="@@"; curl $TOKEN',
    'I changed the password to "@@" for you',
    json.dumps({"secrets": {"stripe": "@@"}}),
    json.dumps({"headers": [["Authorization", "Bearer @@"]]}),
    "grant_type=password&client_secret=%%&x=1",
]


def made_up(kind, seed=0):
    draw = random.Random(f"{kind} {seed}")
    parts = (KINDS | NAMELESS)[kind]
    return "".join(part if isinstance(part, str) else "".join(draw.choices(part[0], k=part[1])) for part in parts)


def web_token(seed=0):
    parts = [b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"%d","name":"Ann"}' % seed, random.Random(seed).randbytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def private_key(seed=0, kind="RSA "):
    lines = textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(600)).decode(), 64)
    return "\n".join([f"-----BEGIN {kind}PRIVATE" + " KEY-----", *lines, f"-----END {kind}PRIVATE" + " KEY-----"])


def placed(secret, setting):
    """The text, and the secret as it is spelled there."""
    spelled = quote(secret, safe="") if "%%" in setting else secret
    return setting.replace("%%", spelled).replace("@@", spelled), spelled


def cases(half, seed=0):
    """By group, texts with their secrets. `half` is 0 or 1."""
    for kind in list(KINDS)[half::2]:
        yield from (("by shape", kind, *placed(made_up(kind, seed + n), each)) for n, each in enumerate(ANYWHERE))
    for setting in NAMED[half::2]:
        yield from (("by place", setting, *placed(made_up(kind, seed), setting)) for kind in NAMELESS)

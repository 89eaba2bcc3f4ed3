"""Make a page reload itself once it has been rebuilt. It needs no server, so it opens no port."""

import re
import secrets
from pathlib import Path
from urllib.parse import quote

from tensorsweep.results.atomic import write_file

# A page opened from disk cannot fetch a file, but it can run one as a script.
_SCRIPT = """<script nonce="{nonce}">
window.built = (version) => version === "{version}" || location.reload();
setInterval(() => {{
  const script = document.createElement("script");
  Object.assign(script, {{nonce: "{nonce}", src: "{file}?" + Date.now()}});
  script.onload = script.onerror = () => script.remove();
  document.head.append(script);
}}, 300);
</script>
"""


def make_self_reloading(page: Path) -> None:
    nonce, version = secrets.token_hex(12), secrets.token_hex(6)
    file = Path(".versions", f"{page.stem}.js")
    html = re.sub("script-src ", f"script-src 'nonce-{nonce}' ", page.read_text("utf-8"), count=1)
    before, end, after = html.rpartition("</body>")
    script = _SCRIPT.format(nonce=nonce, version=version, file=quote(file.as_posix()))
    write_file(page, before + script + end + after)
    write_file(page.parent / file, f'built("{version}");\n')

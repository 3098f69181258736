"""The manual agrees with the source, and its links lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def source_strings():
    """Each string literal, with adjacent ones joined as the compiler joins them."""
    token = re.compile(r"""/\*.*?\*/|'(?:\\.|[^\\'])+'|((?:"(?:\\.|[^\\"])*"\s*)+)""", re.S)
    return [re.sub(r'"\s+"', "", literal) for file in ROOT.glob("src/**/*.[ch]")
            for literal in token.findall(file.read_text()) if literal]


def test_each_message_in_troubleshooting_is_in_the_source():
    quoted = re.findall(r"^(?:###|\|) `([^`]+)`", prose(ROOT / "docs/troubleshooting.md"), re.M)
    assert len(quoted) > 30
    strings = "\n".join(source_strings())
    patterns = {text: ".*".join(map(re.escape, text.split("…"))) for text in quoted}
    assert [text for text, pattern in patterns.items() if not re.search(pattern, strings)] == []


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_each_link_leads_to_a_page_and_its_heading():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_readme_lists_each_page():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/([^)#]*)\)", prose(ROOT / "README.md"), re.M))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}

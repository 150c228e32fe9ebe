"""A MkDocs hook that lets a page link to any file of the repository, by its path in the repository.

Each linked file outside docs/ joins the site. Its root is docs/, so links into or out of that are adjusted.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
RELATIVE_LINK = re.compile(r"(?<=]\()[\w./-]+(?=[#)])")


def _target(page: File, link: str) -> str:
    """The path in the repository that a page's link names."""
    folder = Path(page.abs_src_path).parent.relative_to(ROOT).as_posix()
    return posixpath.normpath(posixpath.join(folder, link))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    unread = list(files.documentation_pages())
    while unread:
        page = unread.pop()
        for link in RELATIVE_LINK.findall(page.content_string):
            path = _target(page, link)
            if not path.startswith("docs/") and path not in files.src_uris and (ROOT / path).is_file():
                file = File(path, str(ROOT), config.site_dir, config.use_directory_urls)
                files.append(file)
                if file.is_documentation_page():
                    unread.append(file)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    def within_site(link: re.Match[str]) -> str:
        path = _target(page.file, link[0])
        if not (ROOT / path).is_file():  # code that looks like a link, or a broken link for MkDocs to report
            return link[0]
        return posixpath.relpath(path.removeprefix("docs/"), posixpath.dirname(page.file.src_uri) or ".")

    return RELATIVE_LINK.sub(within_site, markdown)

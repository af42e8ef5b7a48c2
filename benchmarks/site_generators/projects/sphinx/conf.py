import os
from urllib.parse import urlsplit

project = "Tidewatch"
extensions = ["myst_parser", "notfound.extension", "sphinx_reredirects", "sphinx_sitemap"]
html_theme = "furo"
html_baseurl = os.environ["SITE_URL"]
html_extra_path = ["static"]
myst_heading_anchors = 3
notfound_urls_prefix = urlsplit(html_baseurl).path
redirects = {"guide/settings": "configuration.html"}
sitemap_url_scheme = "{link}"

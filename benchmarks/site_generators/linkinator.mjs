// node linkinator.mjs OPTIONS OUTPUT
// Links under the site's URL are rewritten to linkinator's own server. That needs a known port,
// which its API can set and its command cannot.
import { writeFileSync } from "node:fs";
import { check } from "linkinator";

const [json, output] = process.argv.slice(2);
const options = JSON.parse(json);
for (const rewrite of options.urlRewriteExpressions) {
  rewrite.pattern = new RegExp(rewrite.pattern);
}
const { links } = await check(options);
const broken = links.filter((link) => link.state === "BROKEN");
writeFileSync(output, JSON.stringify(broken.map(({ url, parent }) => ({ url, parent }))));
// Its command exits in this way too, so as not to wait for idle connections.
process.exit();

const section = (text, folder, names) => ({
  text,
  link: `/${folder}/`,
  items: names.map((name) => ({ text: name, link: `/${folder}/${name}` })),
});

export default {
  title: "Tidewatch",
  srcDir: "docs",
  base: new URL(process.env.SITE_URL).pathname,
  cleanUrls: true,
  ignoreDeadLinks: true,
  sitemap: { hostname: process.env.SITE_URL },
  // Otherwise a missing file in public/ stops the build.
  vue: { template: { transformAssetUrls: { includeAbsolute: false } } },
  themeConfig: {
    search: { provider: "local" },
    nav: [
      { text: "Questions", link: "/faq" },
      { text: "Changes", link: "/changes" },
    ],
    sidebar: [
      section("Guide", "guide", ["install", "first-steps", "configuration", "stations"]),
      section("Advanced", "guide/advanced", ["datums", "harmonics"]),
      section("Reference", "reference", ["commands", "api-keys", "rates"]),
    ],
  },
};

const site = new URL(process.env.SITE_URL);

module.exports = {
  title: "Tidewatch",
  url: site.origin,
  baseUrl: site.pathname,
  onBrokenLinks: "warn",
  markdown: { format: "detect" },
  presets: [["classic", { docs: { routeBasePath: "/" }, blog: false }]],
  plugins: [
    [
      "@docusaurus/plugin-client-redirects",
      { redirects: [{ from: "/guide/settings", to: "/guide/configuration" }] },
    ],
  ],
  themes: [
    ["@easyops-cn/docusaurus-search-local", { docsRouteBasePath: "/", indexBlog: false }],
  ],
  themeConfig: {
    navbar: { title: "Tidewatch", items: [{ to: "/guide/", label: "Guide" }] },
    footer: { links: [{ to: "/changes", label: "Changes" }] },
  },
};

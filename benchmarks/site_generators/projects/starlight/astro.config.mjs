import starlight from "@astrojs/starlight";

const site = new URL(process.env.SITE_URL);

export default {
  site: site.origin,
  base: site.pathname,
  redirects: { "/guide/settings": `${site.pathname}guide/configuration/` },
  integrations: [starlight({ title: "Tidewatch", favicon: "/media/icons.svg" })],
};

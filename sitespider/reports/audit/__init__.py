"""SEO audit reports: problems that affect how search engines index a site."""

"""What connects the spider and its components to Scrapy."""

-- Roles gain two values at the bottom: see policy.admission.Role.
UPDATE url_rows SET role = role + 2
WHERE role > 0 OR id NOT IN (SELECT target FROM link_rows WHERE kind = 'form');

ALTER TABLE url_rows ADD COLUMN action TEXT;        -- why its link seems to act on the site
UPDATE url_rows SET action = 'it would log the crawl out' WHERE role = 8;
ALTER TABLE url_rows ADD COLUMN nofollow INTEGER;

-- JSON: [URL, text, cue] for each link whose element says that it acts. Null if not looked for.
ALTER TABLE pages ADD COLUMN cues TEXT;
-- Which facts were read from the page: see parse.facts.
ALTER TABLE pages ADD COLUMN facts_version BIGINT NOT NULL DEFAULT 0;

ALTER TABLE crawl ADD COLUMN has_session INTEGER NOT NULL DEFAULT 0;
-- What the start page says of itself, which is then not held against other pages.
ALTER TABLE crawl ADD COLUMN start_noindex INTEGER NOT NULL DEFAULT 0;
ALTER TABLE crawl ADD COLUMN start_nofollow INTEGER NOT NULL DEFAULT 0;
-- Whether the stored links have yet to be searched for actions.
ALTER TABLE crawl ADD COLUMN needs_guard INTEGER NOT NULL DEFAULT 0;
UPDATE crawl SET
    has_session = CASE WHEN secrets = '[]' THEN 0 ELSE 1 END,
    start_noindex = coalesce((SELECT noindex FROM url_rows WHERE url = crawl.site_url), 0),
    needs_guard = 1;

-- A page that offered to log out, and so shows whether the session still holds.
ALTER TABLE hosts ADD COLUMN session_url TEXT;

-- A suspect's pattern is these two columns: see policy.patterns.
DROP INDEX url_rows_family;
ALTER TABLE url_rows RENAME COLUMN family TO pattern;
ALTER TABLE url_rows ADD COLUMN signs INTEGER NOT NULL DEFAULT 0;
CREATE INDEX url_rows_pattern ON url_rows (pattern, id) WHERE pattern IS NOT NULL;

CREATE TABLE url_patterns (
    signs INTEGER NOT NULL,
    name TEXT NOT NULL,
    spent BIGINT NOT NULL,          -- see policy.traps.PatternBudget
    strikes BIGINT NOT NULL,
    fresh BIGINT NOT NULL,
    fresh_before BIGINT NOT NULL,
    cut INTEGER NOT NULL,
    PRIMARY KEY (signs, name)
);
CREATE INDEX url_patterns_cut ON url_patterns (name) WHERE cut = 1;
CREATE INDEX url_patterns_growing ON url_patterns (spent) WHERE signs = 0 AND strikes > 0;
INSERT INTO url_patterns SELECT 0, name, stale + 3 * growing, growing, 0, 0, cut FROM families;
DROP TABLE families;

-- Pending suspects that wait for a round of their pattern. They have no task until then.
ALTER TABLE url_rows ADD COLUMN deferred INTEGER NOT NULL DEFAULT 0;
CREATE TABLE deferred_rows (
    id {id},
    origin TEXT NOT NULL,
    signs INTEGER NOT NULL,
    pattern TEXT NOT NULL,
    rank BIGINT NOT NULL
);
CREATE INDEX deferred_rows_next ON deferred_rows (origin, signs, pattern, rank);

ALTER TABLE errands RENAME TO aux_requests;
ALTER TABLE tallies RENAME TO counts;
ALTER TABLE hosts RENAME COLUMN good_url TO probe_url;
ALTER TABLE url_rows RENAME COLUMN conditions TO validator;
-- The steps that are not clicks, such as to an image, on the best path to the row.
ALTER TABLE url_rows RENAME COLUMN aside TO non_clicks;

-- What bodies are compressed with: see store.bodies.
CREATE TABLE dictionaries (id {id}, content {bytes} NOT NULL);
ALTER TABLE bodies ADD COLUMN dictionary BIGINT;

-- That of a subclass's request. The highest goes first.
ALTER TABLE tasks ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;
DROP INDEX tasks_open;
CREATE INDEX tasks_open ON tasks (counted, origin, priority DESC, rank, id) WHERE worker IS NULL;

-- A redirect's own #fragment. It replaces names_fragment, which SQLite before 3.35 cannot drop.
ALTER TABLE url_rows ADD COLUMN redirect_fragment TEXT;
UPDATE url_rows SET redirect_fragment = '', names_fragment = NULL WHERE names_fragment = 1;
ALTER TABLE url_rows ADD COLUMN has_scripts INTEGER;
ALTER TABLE url_rows ADD COLUMN needs_scripts INTEGER;

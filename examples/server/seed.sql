CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    org_id INTEGER NOT NULL,
    title TEXT NOT NULL,
    open BOOLEAN NOT NULL,
    priority INTEGER,
    created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    deleted_at TIMESTAMP
);

-- One index for each ordering and each sortable column, behind the tenant.
CREATE INDEX tickets_newest ON tickets (org_id, created_at, id);
CREATE INDEX tickets_by_priority ON tickets (org_id, priority, created_at, id);
CREATE INDEX tickets_by_title ON tickets (org_id, title, id);
CREATE INDEX tickets_by_priority_alone ON tickets (org_id, priority, id);
CREATE INDEX tickets_by_id ON tickets (org_id, id);

CREATE TABLE invoices (
    id INTEGER PRIMARY KEY,
    org_id INTEGER NOT NULL,
    cents BIGINT NOT NULL
);

-- Odd ids belong to organisation 1, and even ids to 2. Every key has ties, and priority has NULLs.
WITH RECURSIVE
    n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 500),
    things(i, thing) AS (VALUES (0, 'Printer'), (1, 'Export'), (2, 'Login'), (3, 'Café Wi-Fi'),
                                (4, 'Search'), (5, 'Q&A page'), (6, 'Backup')),
    faults(i, fault) AS (VALUES (0, 'is slow'), (1, 'times out'), (2, 'stops at 99%'),
                                (3, 'needs a restart'), (4, 'shows old data'))
INSERT INTO tickets (id, org_id, title, open, priority, created_at)
SELECT id, 2 - id % 2, thing || ' ' || fault, id % 3 > 0, nullif(id / 3 % 4, 0),
       datetime('2024-01-01 09:00:00', (id / 6 * 19) || ' hours')
FROM n JOIN things ON things.i = id % 7 JOIN faults ON faults.i = id % 5;

-- Text that a page has to show as text.
UPDATE tickets SET title = '<img src=x onerror=alert(1)> in a comment' WHERE id IN (495, 496);

INSERT INTO invoices (id, org_id, cents) SELECT id, org_id, 4900 + id * 250 FROM tickets WHERE id <= 24;

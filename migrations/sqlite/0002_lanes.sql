-- Each workflow's instances wake in a lane of their own, named by a colon and the workflow.
UPDATE agenda AS a SET lane = ':' || i.workflow FROM instances AS i
WHERE a.effect = '' AND i.tenant = a.tenant AND i.instance = a.instance;

-- Each workflow's instances wake in a lane of their own, named by a colon and the workflow.
UPDATE stateward.agenda AS a SET lane = ':' || i.workflow FROM stateward.instances AS i
WHERE a.effect = '' AND i.tenant = a.tenant AND i.instance = a.instance;

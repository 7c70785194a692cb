"""The days as people ask for them: by period, as the fleet, or one day explained. No report changes a day."""

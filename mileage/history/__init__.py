"""Raw frames and locations in a time-series database: TDengine, or QuestDB."""

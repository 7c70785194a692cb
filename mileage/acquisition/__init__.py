"""The event hub: packages, master data, erasing a driver, and tachograph imports."""

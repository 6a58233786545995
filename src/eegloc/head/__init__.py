"""From anatomy and electrodes to a lead field."""

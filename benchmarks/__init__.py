"""Speed and accuracy beside the peers. Every ratio comes from one run, with the thread settings that users have."""

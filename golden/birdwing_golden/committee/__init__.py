"""The paper's committee: subspaces, members trained by re-entry, and their planes."""

"""Online topic models: LDA, and LGDA and LBLA, which differ from it only in their prior."""

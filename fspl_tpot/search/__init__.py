"""FSPLSearch: the genetic algorithm, and the evaluator that it shares with the TPOT plugin."""

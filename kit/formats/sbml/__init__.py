"""Reading SBML levels 2 and 3 as reaction networks. libsbml loads only with these modules.

    document              hands a checked copy of the file to libsbml
    mathml                translates its formulas
    symbols               says what each id stands for
    units                 checks that amounts are counts
    reactions, events     translate those parts
    reader                joins them into a network

The meaning of a model is that of the Systems Biology Markup Language's core specifications.
"""

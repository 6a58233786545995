from eegloc.inverse.priors.eloreta import Eloreta


class Dipoles(Eloreta):
    pass

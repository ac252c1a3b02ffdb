"""A node that is set up to use a proxy, or may be, need not take the path that its routes show."""

from eksready.analysis.answers import Answer, Barrier, doubted
from eksready.analysis.reach.sites import Site
from eksready.model.unknown import Unknown


def allowing_for(site: Site, answer: Answer) -> Answer:
    attachment = site.attachment
    if not isinstance(answer, Barrier):
        return answer
    if attachment.uses_proxy is True:
        return Unknown("its user data sets up a proxy")
    if attachment.uses_proxy is not False:
        return doubted(answer, "its user data is not known, and may set up a proxy")
    return doubted(answer, "" if attachment.own_image is False else "an image of your own may have a proxy built in")

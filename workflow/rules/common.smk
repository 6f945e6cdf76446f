def part(wildcards):
    """Starting Python costs hundreds of small fits, so neighbouring domains share a job."""
    return study.parts[wildcards.experiment][wildcards.domains]


def fits_of(experiment):
    return [STORE / f"fits/{experiment}/{domains}.json" for domains in study.parts[experiment]]


def captioned(folder, files, category, caption=None):
    """Outputs that also go into Snakemake's own --report."""
    captions = [f"../report/{caption or Path(file).stem}.rst" for file in files]
    return [report(str(folder / file), caption=own, category=category) for file, own in zip(files, captions)]


def exported(name, wildcards):
    """The experiment, and the name of the domain whose file is asked for."""
    return EXPERIMENTS[name], exported_domain(EXPERIMENTS[name], wildcards.domain)

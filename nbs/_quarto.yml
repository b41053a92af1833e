project:
  type: website
  output-dir: _docs  # where nbdev_readme looks, even before nbdev.yml exists

format:
  html:
    theme: cosmo
    css: styles.css
    toc: false
    tbl-colwidths: false
    grid:
      body-width: 960px
      margin-width: 20px
    code-overflow: wrap
    # Browsers draw MathML themselves, so formulas need no network.
    html-math-method: mathml

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: Reference
        contents: reference/*.ipynb
      - section: Methods
        contents: models/*.ipynb
      - section: Reading data
        contents: data/*.ipynb
      - section: File formats
        contents: data/formats/*.ipynb
      - section: Outcomes
        contents: outcomes/*.ipynb
      - section: Evaluation
        contents: evaluation/*.ipynb
      - section: Reports
        contents: report/*.ipynb
      - section: Workflows
        contents: workflows/*.ipynb
      - section: The papers
        contents: papers/*.ipynb
      - section: Plumbing
        contents: [base/*.ipynb, cli.ipynb, docs_renderer.ipynb]

metadata-files: [nbdev.yml]

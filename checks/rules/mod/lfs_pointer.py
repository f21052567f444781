from ...rule import Rule


class LfsPointer(Rule):
    """The file is a Git LFS pointer, not the model that it stands for.

    ## Why it matters

    A clone made without Git LFS holds three lines of text in place of each large file. That is the default in
    most CI checkouts.

    ## Example

    ```
    version https://git-lfs.github.com/spec/v1
    oid sha256:4d7a2146...
    size 90387606
    ```

    ## What to do

    Run `git lfs pull`. In GitHub Actions, give `actions/checkout` the option `lfs: true`.
    """

    code = "MOD002"

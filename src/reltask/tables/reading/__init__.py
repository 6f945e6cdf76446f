"""The one way in for a table.

    file or frame    -> Sheet        `sheets`
    Sheet            -> Schema       `inference`, for a fit only. Every guess about a column is made there
    Sheet and Schema -> Features     `columns` and `labels`, for every command
    labelled rows    -> questions    `checks`, before a fit or an adaptation learns from them

`dataset` takes these steps for a fit, and `tables.new_rows` for a model that is already fitted. `values`
knows how cells spell numbers, categories and gaps.
"""

from whytree.console.pages import Pages

pages = Pages("datasets")

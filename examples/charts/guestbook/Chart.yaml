apiVersion: v2
name: guestbook
description: A web server with a generated password, and a migration that runs before each change
version: 0.1.0
appVersion: "1.27"
